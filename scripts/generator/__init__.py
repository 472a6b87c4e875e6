"""The parts of scripts/generate, which describes their input."""
