"""What "Pre-trained Models for Sonar Images" (Valdenegro-Toro et al., 2021) reports, in percent."""

SIZES = (32, 48, 64, 80, 96)
CODE_SIZES = (4, 8, 16, 32, 64, 128)

# Table I.
WIDTHS = {"resnet20": 32, "mobilenet": 32, "densenet121": 16, "squeezenet": 32, "minixception": 16}
NETWORKS = tuple(WIDTHS)
SEARCHED_WIDTHS = (8, 16, 32, 64)

# Table II, for each of SIZES.
ACCURACY = {
    "resnet20": (73.2, 96.8, 99.1, 90.9, 93.6),
    "mobilenet": (95.7, 97.4, 96.9, 94.4, 96.7),
    "densenet121": (97.8, 99.4, 98.9, 99.1, 99.4),
    "squeezenet": (92.6, 98.8, 99.4, 90.7, 99.7),
    "minixception": (96.9, 81.6, 61.9, 96.0, 93.8),
    "pixels": (93.3, 96.3, 97.5, 97.5, 97.4),
}
MEANS = (84.54, 84.53, 84.51, 84.51, 84.51)

# Tables III and IV: the accuracy at each of SHOTS, and then the AUSCC.
SHOTS = (1, 5, 10, 20, 30, 50)
WATERTANK = {
    ("resnet20-96", "flatten_5"): (44.6, 76.5, 85.0, 91.9, 94.9, 96.1, 89.28),
    ("resnet20-96", "activation_93"): (39.6, 74.4, 83.5, 89.7, 93.0, 95.6, 87.47),
    ("resnet20-96", "activation_91"): (33.2, 74.0, 80.9, 87.7, 91.1, 94.1, 85.62),
    ("mobilenet-96", "conv_pw_11_relu"): (43.5, 74.5, 84.3, 89.5, 94.1, 95.6, 88.06),
    ("mobilenet-96", "flatten_5"): (36.3, 68.8, 77.6, 86.3, 92.2, 94.0, 84.65),
    ("mobilenet-96", "conv_pw_12_relu"): (40.3, 70.6, 80.4, 89.2, 92.9, 94.7, 86.46),
    ("densenet121-96", "conv5_block15_0_relu"): (41.3, 72.9, 85.8, 92.0, 93.9, 95.8, 88.76),
    ("densenet121-96", "conv5_block16_0_relu"): (40.5, 74.0, 83.6, 91.2, 94.7, 96.9, 88.58),
    ("densenet121-96", "avg_pool"): (33.8, 62.7, 75.2, 83.5, 89.4, 92.5, 82.12),
    ("squeezenet-96", "batch_norm_48"): (39.9, 75.2, 83.0, 90.3, 94.6, 96.7, 88.48),
    ("squeezenet-96", "batch_norm_49"): (43.6, 72.5, 82.9, 89.9, 93.5, 94.9, 87.54),
    ("squeezenet-96", "batch_norm_50"): (29.2, 55.1, 66.0, 73.7, 79.2, 85.2, 72.89),
    ("minixception-96", "add_19"): (45.5, 75.9, 84.4, 91.4, 93.6, 96.3, 88.74),
    ("minixception-96", "add_18"): (44.3, 72.5, 81.4, 87.5, 91.8, 95.1, 86.23),
    ("minixception-96", "conv2d_35"): (37.5, 66.0, 77.5, 85.5, 89.2, 92.1, 83.04),
    ("autoencoder-128", "enc_code"): (46.4, 75.3, 81.0, 86.6, 89.3, 92.3, 85.11),
    ("autoencoder-64", "enc_code"): (45.6, 72.5, 78.6, 83.9, 86.2, 90.1, 82.65),
    ("autoencoder-32", "enc_code"): (44.3, 68.2, 74.3, 80.4, 82.9, 85.1, 78.60),
    ("pixels", "pixels"): (40.2, 71.5, 81.3, 88.8, 89.6, 92.9, 85.3),
}
GEMINI = {
    ("resnet20-96", "flatten_5"): (68.3, 90.9, 89.1, 96.0, 98.4, 99.3, 95.00),
    ("mobilenet-96", "conv_pw_11_relu"): (65.1, 78.8, 87.1, 94.5, 96.4, 98.7, 92.20),
    ("densenet121-96", "conv5_block15_0_relu"): (64.7, 81.9, 92.5, 95.9, 98.4, 99.2, 94.14),
    ("squeezenet-96", "batch_norm_48"): (60.9, 84.4, 95.9, 96.1, 99.5, 100.0, 95.25),
    ("minixception-96", "add_19"): (60.3, 89.3, 96.3, 99.3, 98.9, 99.5, 96.31),
    ("autoencoder-128", "enc_code"): (63.3, 90.0, 89.6, 96.5, 97.7, 99.1, 94.35),
    ("pixels", "pixels"): (65.7, 83.1, 84.4, 91.2, 99.3, 98.9, 92.45),
}

CLASSIFIERS = tuple(f"{network}-{size}" for network in NETWORKS for size in SIZES)
AUTOENCODERS = tuple(f"autoencoder-{code}" for code in CODE_SIZES)
TRANSFERRED = (*(f"{network}-96" for network in NETWORKS), *AUTOENCODERS)
