#!/bin/bash
# The manifest, against a real kube-apiserver on loopback. There is no node, so no pod is run.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

KUBERNETES=${KUBERNETES:-$ROOT/build/kubernetes}

kube() {
	kubectl --kubeconfig /dev/null --cache-dir cache --server "https://127.0.0.1:$PORT" \
		--certificate-authority certificates/apiserver.crt --token secret "$@"
}

start_apiserver() {
	local store peers
	store=http://127.0.0.1:$(free_port) peers=http://127.0.0.1:$(free_port) PORT=$(free_port)
	start etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls "$store" --advertise-client-urls "$store" \
		--listen-peer-urls "$peers" --initial-advertise-peer-urls "$peers" --initial-cluster "default=$peers" 2>etcd.log
	openssl genrsa -out accounts.key 2048
	echo secret,admin,1,system:masters >tokens
	start kube-apiserver --etcd-servers "$store" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
		--secure-port "$PORT" --endpoint-reconciler-type none --cert-dir certificates --token-auth-file tokens \
		--authorization-mode RBAC --allow-privileged --service-account-issuer test \
		--service-account-key-file accounts.key --service-account-signing-key-file accounts.key 2>agent.log
	within 60 kube get --raw /readyz
}

test_the_manifest_and_its_pod_are_admitted() {
	[[ -d $KUBERNETES ]] || micromamba create --quiet --yes --override-channels --channel conda-forge \
		--prefix "$KUBERNETES" kubernetes-server kubernetes-client etcd
	PATH=$KUBERNETES/bin:$PATH
	export no_proxy=127.0.0.1
	start_apiserver
	local manifest=$ROOT/packaging/container/daemonset.yaml
	kube apply --validate=strict --warnings-as-errors --filename "$manifest"
	sed 's/privileged: true/privileged: false/' "$manifest" | kube apply --validate=strict --dry-run=server --filename -
	sed 's/hostPID/hostPid/' "$manifest" >misspelt.yaml
	exits 1 'unknown field "spec.template.spec.hostPid"' kube apply --validate=strict --filename misspelt.yaml

	# What the controllers would make from it, in its namespace and in one that forbids such pods.
	kube --namespace blkcast get daemonset blkcast --output json |
		jq '.spec.template + {apiVersion: "v1", kind: "Pod"} | .metadata.name = "blkcast"' >pod.json
	kube --namespace blkcast create serviceaccount default
	kube --namespace blkcast create --warnings-as-errors --dry-run=server --filename pod.json
	kube label namespace blkcast --overwrite pod-security.kubernetes.io/enforce=baseline
	within 5 is_refused
}

is_refused() {
	(exits 1 'violates PodSecurity' kube --namespace blkcast create --dry-run=server --filename pod.json)
}

run_tests "$@"
