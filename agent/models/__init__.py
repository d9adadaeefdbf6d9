"""Two online learners in arrays of fixed capacity. They need numpy alone."""
