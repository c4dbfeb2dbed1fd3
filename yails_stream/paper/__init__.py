"""YAILS as published: Torgo, "Controlled Redundancy in Incremental Rule Learning", ECML 1993."""
