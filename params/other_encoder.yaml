# The main comparison on a small sentence encoder.
train: true
protocol: cpu
encoder: sentence-transformers/all-MiniLM-L6-v2
models: [nbow, parcus-no-highlights, parcus]
train_sizes: [10, 30]
splits: 5
results_dir: reruns/minilm
