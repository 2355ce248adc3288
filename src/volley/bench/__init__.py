"""`volley bench`: measures the real fleet, and finds its best settings."""
