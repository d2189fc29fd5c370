# Trains the general model, from no data:  make -f models/general.mk OUT=folder
# Needs the `teacher` extra, which downloads ResNet-50. Run the same command again to resume.

$(OUT)/general.sonar: $(OUT)/encoder.sonar
	sonar-perception train --network detector --recipe detector --start $< -o $@

$(OUT)/encoder.sonar:
	sonar-perception train --network compact -o $@
