# Trains the default model:  make -f models/default.mk DATA=path/to/marine-debris OUT=folder
# It starts from the shipped general model, or from GENERAL=file. Run the same command again to resume.
FRAMES = $(DATA)/watertank-segmentation
GENERAL = general

$(OUT)/default.sonar: $(OUT)/tuned.sonar
	sonar-perception teach $(FRAMES) --model $< -o $@

$(OUT)/tuned.sonar:
	sonar-perception train $(FRAMES) --network detector --start $(GENERAL) --epochs 30 -o $@
