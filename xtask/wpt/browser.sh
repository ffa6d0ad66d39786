#!/bin/sh
# wptrunner starts this as it would start Servo's shell. Of those options, Trimtab needs two.
for argument do
    shift
    case $previous in --certificate-path) set -- "$@" --ca-cert "$argument" ;; esac
    case $argument in
        --version | --webdriver=* | --no-webmcp) set -- "$@" "$argument" ;;
    esac
    previous=$argument
done
exec "$TRIMTAB_BIN" --headless "$@"
