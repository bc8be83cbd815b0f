# shellcheck shell=bash
# What --slim leaves out: the installers, the tests, and two modules that bring large libraries.

rm -rf usr/lib/python3/dist-packages/{pip,pkg_resources,setuptools,wheel,_distutils_hack}{,-*} \
	usr/lib/python3/dist-packages/distutils-precedence.pth usr/share/python-wheels \
	usr/bin/{pip,py3,pygettext}* usr/share/python3 \
	usr/lib/python3*/{,__pycache__/}turtle.* usr/lib/*/krb5 \
	usr/lib/python3*/{distutils,ensurepip,lib2to3,pydoc_data,test,config-*} \
	usr/lib/python3*/lib-dynload/{_test*,_xx*,xx*,_ctypes_test*,_dbm*,nis.*}
