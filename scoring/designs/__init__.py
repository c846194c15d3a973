"""Protocols that hold perturbations out of one screen: the GEARS split and the SPECTRA splits."""
