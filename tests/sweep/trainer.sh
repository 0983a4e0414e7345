#!/bin/sh
# A simulated trainer: trainer.sh RUN TOKENS ACT. It notes its start and its end in the working folder.
report() { echo "{\"tokens\": $1, \"loss\": $2}" >>"$SCALEPLAN_RESULT"; }
echo "$1" >>starts
echo "training $1"
report $(($2 / 2)) 4.5
case $3 in
crash) echo "out of luck" >&2 && exit 3 ;;
flaky) [ "$(grep -cx "$1" starts)" -gt 1 ] || exit 3 ;;
diverge) report "$2" nan && exit 1 ;;
nap) sleep 0.03 ;;
wait | polite | deaf)
    [ "$3" = polite ] && trap 'exit 0' TERM
    [ "$3" = deaf ] && trap '' TERM
    echo $$ >"$1.waits"
    # The bound keeps a failed test from leaving it behind.
    for _ in $(seq 1200); do [ -e go ] || sleep 0.05; done
    ;;
esac
report "$2" 3.25
echo "$1" >>ends
