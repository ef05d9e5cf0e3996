"""The trainer's counting loops."""
