"""Dither, which plans its exploration from the horizon."""
