from eks_gpu.cli.main import main

main()
