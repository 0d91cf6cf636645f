"""The last stage of a drawing: rebuilding it from patches of the reference itself."""
