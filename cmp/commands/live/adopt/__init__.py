"""`cmp adopt`: shows what an app's first sync would do to live objects, and gives them to the app unchanged."""
