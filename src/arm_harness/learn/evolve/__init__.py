"""The search for patches and settings, with student and teacher frozen."""
