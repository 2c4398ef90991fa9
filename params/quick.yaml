# One real slice of Table 3.
train: true
protocol: cpu
datasets: [spouse]
models: [regexp, regexp-masked, nbow, parcus-no-highlights, parcus]
train_sizes: [10]
splits: 3
results_dir: reruns/slice
