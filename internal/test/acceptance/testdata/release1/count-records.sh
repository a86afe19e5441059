# Gives the SUT 10 s to write a record. tierloop judges the measurement.
for _ in $(seq 50); do
	records=$(find "$FDR_DIR" -name '*.jsonl' -exec cat {} + | wc -l)
	[ "$records" -gt 0 ] && break
	sleep 0.2
done
echo "{\"name\": \"records\", \"value\": $records, \"min\": 1}" >>"$MEASUREMENTS_OUT"
