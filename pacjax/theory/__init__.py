"""Bounds, rates, temperatures and constructions: closed forms, with no sampling."""
