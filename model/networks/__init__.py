"""The generator, its encoders, and the networks that losses use. Published ones keep their key names."""
