# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154,SC2034 # shared with the scripts that source this one
# The test models. Their weights are random, so they test arithmetic and say nothing of quality.

readonly PROMPT_TOKENS=128 WHISPER_MELS=80

# shape_models small|wide
shape_models() {
	case $1 in
	small)
		width=256 kv_width=128 hidden=768 layers=2 vocabulary=512
		audio_width=128 audio_layers=2 positions=64
		;;
	wide)
		width=2048 kv_width=512 hidden=2816 layers=2 vocabulary=1024
		audio_width=768 audio_layers=4 positions=96
		;;
	esac

	# Multiply-adds with a weight matrix: Q and O, K and V, gate, up and down, and the output.
	llama_macs=$((PROMPT_TOKENS * width *
		      (layers * (2 * width + 2 * kv_width + 3 * hidden) + vocabulary)))
	# Two convolutions of three taps, the first at twice the rate; in each layer attention (4)
	# and the MLP (8); and the keys and values that the decoder's one layer is handed.
	whisper_macs=$((positions * audio_width *
			(3 * (2 * WHISPER_MELS + audio_width) + (12 * audio_layers + 2) * audio_width)))
}

make_models() {
	say "making random models, and running them on the board's CPU"
	cp -al "$ggml/whisper" .
	logged on_ggml_board --share . --cpus 1 --timeout 3600 -- /rig/ggml/make-models "$@"
}

# prepare_models small|wide: sets the shapes, models to that cache item, and results to a new
# directory in it, which the board sees as guest_results.
prepare_models() {
	local shapes makers

	shape_models "$1"
	shapes=("$width $kv_width $hidden $layers $vocabulary"
		"$audio_width $audio_layers $positions")
	makers=$(cd "$rig/ggml" &&
		cat random.[ch] make-*.c encoder-tap.c guest/{make-models,programs.sh})
	models=$(cached "ggml-models-$1" "${ggml##*/} ${shapes[*]} $makers" make_models "${shapes[@]}")
	results=$(mktemp -d "$models/results-XXXXXX")
	guest_results=/share/${results##*/}
	trap 'rm -r "$results"' EXIT
}
