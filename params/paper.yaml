# All of Table 3, as published. Use a cluster or a GPU.
train: true
protocol: paper
results_dir: reruns/paper
