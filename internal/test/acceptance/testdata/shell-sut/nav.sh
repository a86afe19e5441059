# A SUT that shares no code with tierloop. It keeps an FDR and tells iNav one
# fixed position over and over. It looks at no frame and ignores the ground station.
trap 'exit 0' TERM
echo '{"schema_version":1,"ts":"2026-05-31T10:00:00Z","producer_id":"nav","kind":"started","payload":{"vio":"'"$VIO_STRATEGY"'"}}' >"$RECORDS/flight.jsonl"

crc=0 frame='$X<'
# put VALUE BYTES appends a little-endian number to the MSP2 frame.
put() {
	for i in $(seq 0 $(($2 - 1))); do
		byte=$(($1 >> 8 * i & 255))
		frame=$frame$(printf '\\%03o' $byte)
		crc=$((crc ^ byte))
		for _ in 1 2 3 4 5 6 7 8; do crc=$(((crc << 1 ^ (crc >> 7) * 0xd5) & 255)); done
	done
}
put 0 1; put 0x1f03 2; put 52 2                 # flags, MSP2_SENSOR_GPS, size
put 0 1; put 2400 2; put 0 4; put 3 1; put 12 1 # instance, week, time, fix, satellites
put 100 2; put 100 2; put 10 2; put 90 2        # accuracies, HDOP
put 361500000 4; put 500750000 4; put 10000 4   # longitude, latitude, altitude
put 0 4; put 0 4; put 0 4; put 0 2; put 65535 2 # velocity, course, no yaw
put 2026 2; put 5 1; put 31 1; put 10 1; put 0 1; put 0 1
put $crc 1

case ${FC_ADDRESS:-} in
tcp://*)
	address=${FC_ADDRESS#tcp://}
	while printf "$frame"; do usleep 40000; done | nc "${address%:*}" "${address#*:}" >/dev/null &
	;;
esac
echo "nav is up"
sleep 3600 &
wait
