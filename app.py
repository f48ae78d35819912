"""The CDK application. `cdk synth -c config=FILE` reads another file than eks-gpu.yaml."""

from eks_gpu import run_app

run_app()
