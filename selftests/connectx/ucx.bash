# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# UCX's own transports for a ConnectX, between the nodes of a cluster.

# shellcheck source=selftests/cluster/cluster.bash
source "$TOP/selftests/cluster/cluster.bash"

UCX_TRANSFERS=(tag_bw ucp_am_bw ucp_put_bw ucp_get)
UCX_ATOMICS=(ucp_add ucp_fadd ucp_swap ucp_cswap)

# ucx_over TRANSPORT [LOSS]: tags, active messages, put, get and atomics, in one ucx_perftest.
ucx_over() {
	local name size names=("${UCX_ATOMICS[@]/%//8}")

	need ucx_perftest
	cluster_up 2 1 --emulate connectx
	[[ ! ${2-} ]] || cluster shape node2 "drop=$2"
	# These sizes are scattered to the CQE, sent inline, copied, and sent by a rendezvous.
	for size in 8 200 2048 262144; do
		names+=("${UCX_TRANSFERS[@]/%//$size}")
	done
	for name in "${names[@]}"; do
		echo "$name -t ${name%/*} -s ${name#*/} -n 4 -w 1"
	done >/tmp/batch.txt
	UCX_TLS=$1 node_pair node2 node1 ucx_perftest -b /tmp/batch.txt -f
	for name in "${names[@]}"; do
		expect_match "$(output client)" "^ *$name +4 +[0-9]"
	done
	expect_no_match "$(output server; output client)" 'UCX +(WARN|ERROR)'
	expect_number "$(node_counter node2 rcvd_bytes)" -ge $((3 * 4 * 262144)) "the bytes received"
	[[ $1 != dc_x ]] || expect_number "$(node_counter node2 dc_connections)" -gt 0 "DC connections"
}

# With no option, a connection between two nodes uses one of them.
ucx_chooses() {
	need ucx_perftest
	cluster_up 2 1 --emulate connectx
	UCX_LOG_LEVEL=info node_pair node2 node1 ucx_perftest -t tag_bw -n 4 -w 1
	expect_match "$(output client)" 'tag\((rc|dc)_mlx5/mlx5_0:1'
}

# allreduce_on NODES [OPTION...]: Open MPI, with a rank on each node.
allreduce_on() {
	need mpirun mpi_check
	cluster_up "$1" 1 --emulate connectx
	start_on job node1 env HOME=/tmp mpirun -np "$1" --bind-to none --mca mpi_yield_when_idle 1 \
		--mca pml ucx --mca btl self "${@:2}" mpi_check allreduce
	finish job
	expect_match "$(output job)" "^allreduce: right on $1 ranks"
	expect_no_match "$(output job)" 'UCX +(WARN|ERROR)'
	expect_number "$(node_counter "node$1" rcvd_bytes)" -ge $((1 << 18)) "the bytes received"
}
