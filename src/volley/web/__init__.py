"""The dashboard: a server, and a shell of static pages that algorithms add their views to."""
