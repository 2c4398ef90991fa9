# All of Table 3, with 100 epochs for the costly models.
train: true
protocol: cpu
results_dir: reruns/cpu
