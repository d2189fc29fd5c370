# Trains the default model:  make -f models/default.mk DATA=path/to/marine-debris OUT=folder
# Needs the `teacher` extra, which downloads ResNet-50. Run the same command again to resume.
FRAMES = $(DATA)/watertank-segmentation

$(OUT)/default.sonar: $(OUT)/taught.sonar
	sonar-perception train $(FRAMES) --network detector --recipe detector --start $< -o $@

$(OUT)/taught.sonar: $(OUT)/encoder.sonar
	sonar-perception teach $(FRAMES) --model $< -o $@

$(OUT)/encoder.sonar:
	sonar-perception train $(DATA)/turntable-cropped --network compact -o $@
