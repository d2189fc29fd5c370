"""Sonar imaging: frames, fan geometry, intensity, colour maps, crops and the decoder."""
