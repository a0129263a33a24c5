# A chunk that the student proposed. Nothing has judged it yet.
Chunk chunk
