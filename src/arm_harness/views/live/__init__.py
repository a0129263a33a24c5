"""The live view: a page in the browser that follows a run as it happens."""
