"""The foreground and the background: utility, promotion, and dormant rules."""
