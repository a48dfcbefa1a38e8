# Everything that these targets install or build goes in .build/.

export CARGO_TARGET_DIR ?= $(CURDIR)/.build/cargo
CARGO_FLAGS = --manifest-path src/rust/Cargo.toml --workspace --locked
WITH_R = sh tools/with-r.sh use
WITH_TOOLS = sh tools/with-r.sh develop
WITH_PEERS = OPENBLAS_NUM_THREADS=1 sh tools/with-r.sh bench

.PHONY: demo casework test install lint document dist check site cross calibration bench clean

demo: install
	$(WITH_R) Rscript tools/demo.R

casework: install
	$(WITH_TOOLS) Rscript -e 'shiny::runApp(dimorphia::casework(), launch.browser = !identical(getOption("browser"), ""))'

test: install
	$(WITH_R) cargo test $(CARGO_FLAGS) --release
	DIMORPHIA_PORTABLE=1 $(WITH_R) cargo test $(CARGO_FLAGS) --release
	$(WITH_TOOLS) Rscript tools/test.R

install:
	$(WITH_R) R CMD INSTALL --preclean --clean .

lint: install
	cargo fmt --manifest-path src/rust/Cargo.toml --all --check
	$(WITH_R) cargo check $(CARGO_FLAGS)
	$(WITH_R) cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	$(WITH_TOOLS) Rscript tools/lint.R

document:
	$(WITH_TOOLS) Rscript tools/document.R

dist:
	$(WITH_TOOLS) sh tools/dist.sh

check: dist
	$(WITH_TOOLS) sh tools/check.sh

site: install
	$(WITH_TOOLS) Rscript tools/site.R

cross:
	sh tools/cross.sh

STUDIES = screening calibration explanations adults fragments allometry sex-ratio sex-accuracy sex-calibration sex-populations sex-references shape-missing shape-levels
calibration: install
	for study in $(STUDIES); do $(WITH_R) Rscript bench/$$study.R || exit 1; done

BENCHMARKS = speed default-speed trees mixed ordinal landmarks shape shape-study measurements joint surface
bench:
	$(WITH_PEERS) R CMD INSTALL --preclean --clean .
	for script in $(BENCHMARKS); do $(WITH_PEERS) Rscript bench/$$script.R || exit 1; done

clean:
	rm -rf .build demo.png dimorphia_*.tar.gz
