PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
export CUDA ?= auto
WHEELS ?= dist

.PHONY: build demo install dist wheel test test-python lint kernels clean

build:
	@scripts/build

demo: build
	bin/genbound sweep demo --out runs/demo
	bin/genbound certify --data sample --out runs/demo-certify

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/genbound "$(DESTDIR)$(PREFIX)/bin/genbound"

dist:
	@scripts/dist

wheel:
	rm -f "$(WHEELS)"/genbound-*.whl
	CUDA=$(if $(filter off,$(CUDA)),off,on) $(or $(PYTHON),python3) -m pip wheel --no-deps --wheel-dir "$(WHEELS)" ./python

test:
	@scripts/test

test-python: build
	@scripts/test-python

lint:
	@scripts/lint

kernels:
	@scripts/kernels

clean:
	rm -rf bin build dist
