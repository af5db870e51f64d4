"""Train an agent. ``python train.py --help`` lists the options."""

from onecard_agents.training.command import main

if __name__ == "__main__":
    raise SystemExit(main())
