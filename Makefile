PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
export CUDA ?= auto

.PHONY: build demo install dist test lint kernels clean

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

test:
	@scripts/test

lint:
	@scripts/lint

kernels:
	@scripts/kernels

clean:
	rm -rf bin build dist
