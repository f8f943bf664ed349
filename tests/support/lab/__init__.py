"""Real agents, run against a scripted model, in namespaces whose only network is their own loopback.

A test takes the `lab` fixture:

    lab.install("codex")
    lab.model.answer = lambda request: "Hello."
    lab.ask("codex", "Say hello.")
    lab.reverie("maintain")
"""
