"""Reading and writing pictures, videos and small files."""
