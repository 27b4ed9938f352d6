#!/bin/sh
# package.sh VERSION DIR OS-ARCH...: turns each DIR/OS-ARCH/lockserver into an
# archive and, for Linux, a .deb. `make dist` runs it from the top of the checkout.
set -eu
version=${1#v} dist=$2
shift 2
umask 022

# A Debian version starts with a digit, and a hyphen would begin its revision.
case $version in
[0-9]*.*) deb_version=$(echo "$version" | tr - +) ;;
*) deb_version=0.0.0+$(echo "$version" | tr - +) ;;
esac

build_deb() {
	root=$1/deb
	mkdir -p "$root/DEBIAN" "$root/usr/bin" "$root/usr/lib/systemd/system" "$root/etc/lockserver" "$root/usr/share/doc/lockserver"
	cp "$1/lockserver" "$root/usr/bin/"
	cp -R docs deploy/alerts.yaml "$root/usr/share/doc/lockserver/"
	cp LICENSE "$root/usr/share/doc/lockserver/copyright"
	cp deploy/debian/lockserver.service "$root/usr/lib/systemd/system/"
	cp deploy/debian/lockserver.env "$root/etc/lockserver/"
	cp deploy/debian/postinst deploy/debian/prerm "$root/DEBIAN/"
	echo /etc/lockserver/lockserver.env >"$root/DEBIAN/conffiles"
	cat >"$root/DEBIAN/control" <<-CONTROL
		Package: lockserver
		Version: $deb_version
		Architecture: $2
		Maintainer: The lockserver project
		Section: database
		Priority: optional
		Depends: passwd
		Description: replicated lock server that speaks the Redis protocol
		 Redisson and other Redis clients take their locks on a Raft cluster,
		 which keeps them through a failover.
	CONTROL
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist/lockserver_${deb_version}_$2.deb"
}

for platform; do
	built=$dist/$platform
	cp -R LICENSE docs "$built"
	tar -czf "$dist/lockserver-$version-$platform.tar.gz" -C "$built" lockserver LICENSE docs
	case $platform in
	linux-*) build_deb "$built" "${platform#linux-}" ;;
	esac
	rm -r "$built"
done
cd "$dist"
sha256sum lockserver[-_]*.* >SHA256SUMS
