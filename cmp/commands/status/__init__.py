"""`cmp status`: says of each app that is not settled what it waits for, and why."""
