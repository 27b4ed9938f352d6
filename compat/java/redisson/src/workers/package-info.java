/** Apps that keep working while a Go test does things to their servers. They report; the test judges. */
package workers;
