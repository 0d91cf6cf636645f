"""The steps that only FISTNet has."""
