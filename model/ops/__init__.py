"""Operations on pictures and feature maps, and the hardware that runs them."""
