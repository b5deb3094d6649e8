# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Real containers get a device: by xroce cdi, the Dockerfile and the Kubernetes manifest.
# shellcheck disable=SC2016 # Single quotes hold the inner shells' scripts.

# shellcheck source=selftests/packaging/tarball.bash
source "$TOP/selftests/packaging/tarball.bash"

options '*' timeout=180

# Sets TARBALL. Podman gets a /var of its own, and no cgroups. Loads localhost/program, an image with
# glibc, busybox and ibv_rc_pingpong, whose user is not root.
podman_and_an_image() {
	local program

	need_root
	need podman crun busybox
	make_dist
	# crun refuses to start where it sees both versions of cgroups.
	mount -n -t tmpfs cgroup /sys/fs/cgroup
	mount -n -t tmpfs lib /var/lib
	mount -n -t tmpfs tmp /var/tmp
	mount -n -t tmpfs shm /dev/shm
	export CONTAINERS_CONF=/tmp/containers.conf STORAGE_DRIVER=vfs
	cat >"$CONTAINERS_CONF" <<-END
		[containers]
		cgroups = "disabled"
		default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
		[network]
		network_config_dir = "/tmp/networks"
	END
	mkdir -p /tmp/image/{bin,tmp}
	chmod 1777 /tmp/image/tmp
	program=$(command -v ibv_rc_pingpong)
	cp "$program" "$(command -v busybox)" /tmp/image/bin
	chroot /tmp/image /bin/busybox --install -s /bin
	LD_PRELOAD='libdl.so.2 librt.so.1 libpthread.so.0' ldd "$program" | grep -o '/[^ ]*' |
		xargs cp -L --parents -t /tmp/image
	tar -C /tmp/image -cf /tmp/image.tar .
	import_image
}

# import_image PREFIX...
import_image() {
	"$@" podman import -q --change 'USER 65534' --change 'ENV PATH=/usr/local/bin:/bin' \
		/tmp/image.tar localhost/program
}

# Builds localhost/xroce on localhost/program.
build_dockerfile() {
	mkdir /tmp/context
	mv "$TARBALL" /tmp/context
	podman build -q --pull=never -f "$TOP/tools/package/Dockerfile" \
		--build-arg BASE=localhost/program -t localhost/xroce /tmp/context
}

# The server runs under root's Podman, and the client under rootless Podman.
test_cdi_connects_two_unchanged_containers() {
	local rootless=(as-nobody env XDG_RUNTIME_DIR=/tmp/nobody CONTAINERS_CONF=/tmp/nobody.conf)
	local run=(podman run --rm --pull never --cap-drop all --read-only --device xroce/rdma=eth0)

	podman_and_an_image
	unpack "/tmp/some where"
	mkdir /run/cdi
	"/tmp/some where/bin/xroce" cdi >/run/cdi/xroce.json
	install -d -o 65534 /tmp/nobody
	sed /network/d "$CONTAINERS_CONF" >/tmp/nobody.conf
	import_image "${rootless[@]}"
	two_hosts
	start server here "${run[@]}" --network ns:/run/netns/b localhost/program \
		sh -c "id -u && ibv_rc_pingpong -g $GID_IPV4 -c -n 10 && xroce stat"
	await server is_listening b
	nsenter --net=/run/netns/a "${rootless[@]}" "${run[@]}" --network host --user 0 \
		localhost/program ibv_rc_pingpong -g "$GID_IPV4" -c -n 10 "${IPV4[b]}"
	finish server
	expect_match "$(output server)" '^65534$'
	expect_match "$(output server)" "remote address: .*::ffff:${IPV4[a]}\$"
	expect_match "$(output server)" 'rdma_recvs +10\b'
	expect_match "$(podman run --rm --network none --device xroce/rdma=local localhost/program \
		xroce run --check xroce link show)" 'local_only yes'
}

test_cdi_names_interfaces_and_refuses_bad_ones() {
	local name

	expect_equal "$(xroce cdi net1 eth0.7 2>warning | jq -r '.devices[].containerEdits.env[]' | xargs)" \
		"XROCE_NETDEV= XROCE_NETDEV=net1 XROCE_NETDEV=eth0.7"
	expect_match "$(<warning)" 'this build needs its glibc and libraries in the image'
	for name in '' 'a b' a/b eth0. 0a sixteen-letters1; do
		expect_refusal 'cannot name a device' xroce cdi "$name"
	done
	expect_refusal 'always there' xroce cdi local
	expect_refusal 'named twice' xroce cdi eth1 eth1
}

test_cdi_warns_of_files_that_only_their_owner_can_read() {
	make_dist
	unpack /tmp/unpacked
	expect_equal "$(/tmp/unpacked/bin/xroce cdi 2>&1 >/dev/null)" ""
	chmod go= /tmp/unpacked/bin/xroced
	expect_match "$(/tmp/unpacked/bin/xroce cdi 2>&1 >/dev/null)" 'unable to read /tmp/unpacked/bin/xroced;'
}

test_the_dockerfile_builds_on_an_image_whose_user_is_not_root() {
	podman_and_an_image
	build_dockerfile
	podman run --rm --network none localhost/xroce sh -ec '
		ibv_rc_pingpong -g 1 -c -n 10 &
		until netstat -lt | grep -q 18515; do kill -0 $!; sleep 0.1; done
		ibv_rc_pingpong -g 1 -c -n 10 127.0.0.1
		wait $!'
	expect_equal "$(podman run --rm --network none localhost/xroce sh -c 'id -u; which xroce' | xargs)" \
		"65534 /opt/xroce/bin/xroce"
}

# play POD HOST: the manifest's pod of that name, in the host's network.
play() {
	awk -v RS='---\n' -v name="  name: $1\n" '/kind: Pod/ && index($0, name)' \
		"$TOP/tools/package/kubernetes.yaml" |
		nsenter "--net=/run/netns/$2" podman kube play -q --network host -
}

test_the_pods_of_the_manifest_run_their_job() {
	local pod

	podman_and_an_image
	need catatonit
	build_dockerfile
	two_hosts
	# Podman cannot play a pod with cgroups disabled, so they are disabled in the runtime.
	printf '#!/bin/sh\nexec crun --cgroup-manager=disabled "$@"\n' | install /dev/stdin /tmp/crun
	sed -i '/^cgroups/d; s|^\[engine\]|&\nruntime = "/tmp/crun"|' "$CONTAINERS_CONF"
	# In place of the cluster's DNS.
	echo "${IPV4[b]} rdma-server" >/tmp/hosts
	mount -n --bind /tmp/hosts /etc/hosts
	play rdma-server b
	within 20 is_listening b
	play rdma-client a
	for pod in rdma-{server,client}-program; do
		podman wait "$pod" >status
		podman logs "$pod" >"$pod.log" 2>&1
		expect_equal "$(<status)" 0 "the status of $pod"
		expect_match "$(<"$pod.log")" '^1000 iters'
		expect_match "$(<"$pod.log")" '^xroce: summary: qps 1 '
	done
}
