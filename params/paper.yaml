# All of Table 3 with the paper's full grids. Use a cluster or a GPU.
train: true
protocol: paper
results_dir: reruns/paper
