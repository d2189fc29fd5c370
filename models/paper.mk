# Trains the paper's 31 models:  make -f models/paper.mk -j2 DATA=path/to/marine-debris OUT=folder
# Each size starts from the one below it. Run the same command again to resume.
TRAIN = sonar-perception train $(DATA)/turntable-cropped --split shuffled --threads 1 -o $@
NETWORKS = minixception resnet20 mobilenet densenet121 squeezenet
FIRST =
NEXT = --epochs 12

all: $(NETWORKS:%=$(OUT)/%-96.sonar) $(foreach code,4 8 16 32 64 128,$(OUT)/autoencoder-$(code).sonar)
.SECONDARY:

$(OUT)/autoencoder-%.sonar: ; $(TRAIN) --network autoencoder-$*
$(OUT)/resnet20-%.sonar: NEXT = --epochs 8
$(OUT)/mobilenet-%.sonar: FIRST = --epochs 40 --learning-rate 0.02
$(OUT)/mobilenet-%: NEXT = --epochs 14 --learning-rate 0.008
$(OUT)/%-32.sonar: ; $(TRAIN) --network $*-32 $(FIRST)
$(OUT)/%-48.sonar: $(OUT)/%-32.sonar ; $(TRAIN) --network $*-48 --start $< $(NEXT)
$(OUT)/%-64.sonar: $(OUT)/%-48.sonar ; $(TRAIN) --network $*-64 --start $< $(NEXT)
$(OUT)/%-80.sonar: $(OUT)/%-64.sonar ; $(TRAIN) --network $*-80 --start $< $(NEXT)
$(OUT)/%-96.sonar: $(OUT)/%-80.sonar ; $(TRAIN) --network $*-96 --start $< $(NEXT)

# These two transfer badly without a last step.
LAST = $(OUT)/mobilenet-96.sonar $(OUT)/densenet121-96.sonar
$(LAST): $(OUT)/%-96.sonar: $(OUT)/%-96.draft ; $(TRAIN) --start $< --recipe transferable
$(OUT)/%-96.draft: $(OUT)/%-80.sonar ; $(TRAIN) --network $*-96 --start $< $(NEXT)
