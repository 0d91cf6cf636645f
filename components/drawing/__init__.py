"""Drawing with a trained model: faces, whole pictures and videos."""
