"""Test the rate at which any method's errors fall. Nothing here knows of networks or of JAX."""
