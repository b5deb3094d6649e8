# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Linux's iSER initiator, over Soft-RoCE, uses a disk that tgt serves on xroce. docs/soft-roce.md
# has the same commands.

# shellcheck source=selftests/vm/soft_roce.bash
source "$TOP/selftests/vm/soft_roce.bash"

options iser guest_only first_netns alone udp

TARGET=iqn.2001-04.com.example:disk
INITIATOR=iqn.2001-04.com.example:guest
IMAGE=/tmp/disk.img
DISK_BYTES=$((4 << 20))

# tgtd takes commands only from its own user.
tgt_command() {
	"${ENGINE_USER[@]}" tgtadm --lld iser --tid 1 "$@"
}

start_target() {
	start_server tgtd --foreground
	await server test -S "$TGT_IPC_SOCKET.0"
	tgt_command --mode target --op new --targetname "$TARGET"
	tgt_command --mode logicalunit --op new --lun 1 --backing-store "$IMAGE"
	tgt_command --mode target --op bind --initiator-address "${IPV4[here]}"
	# Over iSER, tgt 1.0.85 wants both the address and the name to be allowed.
	tgt_command --mode target --op bind --initiator-name "$INITIATOR"
}

node_command() {
	iscsiadm --mode node --targetname "$TARGET" --portal "${IPV4[a]}" --interface iser "$@"
}

# Sets DISK.
find_disk() {
	local found=(/sys/class/iscsi_session/*/device/target*/*:1/block/*)

	DISK=/dev/${found[0]##*/}
	[[ -b $DISK ]]
}

# The initiator gets a configuration of its own, which has only the defaults.
log_in() {
	mount -n -t tmpfs iscsi /etc/iscsi
	mkdir -p /run/lock
	echo "InitiatorName=$INITIATOR" >/etc/iscsi/initiatorname.iscsi
	touch /etc/iscsi/iscsid.conf
	start iscsid here iscsid --foreground
	await iscsid grep -q @ISCSIADM /proc/net/unix
	node_command --op new
	node_command --login
	within 10 find_disk
	expect_match "$(iscsiadm --mode session)" "^iser: .* $TARGET"
}

# copy FROM TO BLOCK_SIZE OPERAND...
copy() {
	dd "if=$1" "of=$2" "bs=$3" status=none "${@:4}"
}

new_data() {
	head -c "$DISK_BYTES" /dev/urandom >/tmp/written
}

# Both the target's file and what the initiator reads back must be what was written.
expect_data() {
	cmp /tmp/written "$IMAGE"
	copy "$DISK" /tmp/read "$1" iflag=direct
	cmp /tmp/written /tmp/read
}

# iSER puts the first bytes of a SCSI write in the command's SEND, and the target fetches the rest
# with RDMA READs.
write_and_read() {
	local before

	before=$(counter a sent_bytes)
	new_data
	copy /tmp/written "$DISK" 4K oflag=direct count=64
	copy /tmp/written "$DISK" 256K oflag=direct skip=1 seek=1
	expect_data "$1"
	expect_counter a sent_bytes -gt $((before + DISK_BYTES))
}

has_writes_in_flight() {
	local writes

	read -r _ writes <"/sys/block/${DISK##*/}/inflight"
	((writes))
}

# The target dies while it owes an answer, and the writer must not notice.
restart_during_a_write() {
	new_data
	copy /tmp/written "$DISK" 1M oflag=direct count=2
	kill -STOP "${PID[server]}"
	start writer here dd if=/tmp/written "of=$DISK" bs=1M oflag=direct skip=2 seek=2
	await writer has_writes_in_flight
	stop server KILL
	not cmp -s /tmp/written "$IMAGE"
	rm "$TGT_IPC_SOCKET.0"
	start_target
	finish writer
	expect_data 1M
}

test_iser() {
	need tgtd tgtadm iscsid iscsiadm
	[[ -d /sys/class/iscsi_transport/iser ]] || lacking "a kernel with CONFIG_INFINIBAND_ISER"
	export TGT_IPC_SOCKET=/tmp/tgtd
	against_the_kernel 1500
	set_roles a here
	"${ENGINE_USER[@]}" truncate -s "$DISK_BYTES" "$IMAGE"
	start_target
	log_in
	write_and_read 1M

	lose 1
	write_and_read 64K
	expect_number "$(lost_packets)" -gt 20 "the number of packets lost"
	heal
	restart_during_a_write

	node_command --logout
	expect_counter a drop_malformed -eq 0
	expect_counter a drop_bad_icrc -eq 0
}
