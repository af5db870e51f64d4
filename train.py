"""Train an agent. ``python train.py --help`` lists the options."""

from onecard_agents._launch import train

if __name__ == "__main__":
    raise SystemExit(train())
