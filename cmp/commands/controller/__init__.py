"""`cmp controller`: opens gates, bounds the waits that the rewrite adds, and has auto-sync try again.

It steers a sync through the Application alone. Argo CD keeps a result for each object in the operation's state, and
waits for those whose phase is Running. So a wait ends when that phase is changed.

    applications, destinations   what is watched: Argo CD's own objects, and each cluster's answers
    gates, waves, retries        what to do, as pure functions that return an `Action`
    reconciler                   reads for one Application, asks those functions, and writes
"""
