"""Reading, framing and writing pictures and videos."""
